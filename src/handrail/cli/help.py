"""The list of commands in `handrail --help`, grouped by job."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Run your own agents": ("run", "chat", "gateway"),
    "Decide": ("pending", "approve", "reject", "edit", "answer"),
    "Recover": ("resume", "resolve", "undo", "cancel"),
    "Look back": ("runs", "audit"),
    "Operate a service": ("serve", "tokens", "worker", "prune"),
    "Test a design": ("rules", "route", "compare"),
    "Use the built-in apps": ("study", "today", "tasks", "ask"),
}


class CommandsByJob(TyperGroup):
    # Typer's versions differ in where the types of these two arguments are defined.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        """The whole first line of the command's help, which Typer would cut to fit."""
        return (self.commands[name].help or "").partition("\n")[0]
