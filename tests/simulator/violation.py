"""What the simulator looks for."""


class Violation(Exception):
    """A broken promise. A shorter schedule shows the same fault if it breaks the same `promise`."""

    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise
