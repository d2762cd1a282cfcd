from datetime import date, timedelta

REQUEST = "I need to prepare for my math exam next week."


def plan_of(*titles, hours=2, topic="Math"):
    tasks = [{"task_title": title, "estimated_hours": hours} for title in titles]
    return {"topic_name": topic, "difficulty_level": "beginner", "tasks": tasks}


def after(days):
    return date.today() + timedelta(days)


TITLES = ["Algebra", "Geometry", "Calculus", "Mock exam"]
PLAN = plan_of(*TITLES)
