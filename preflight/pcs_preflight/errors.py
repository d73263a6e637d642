"""The one exception for input that cannot be read."""


class DeclarationError(ValueError):
    """Input has the wrong shape. `path` leads to the place, as keys and list indexes."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path
