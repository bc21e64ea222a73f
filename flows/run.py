"""What a program that calls a flow directly gets if the run fails."""


class Unsuccessful(Exception):
    """A flow that ends as Failed raises this. `result` says why."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result
