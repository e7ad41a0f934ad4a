"""The exception type for invalid user input."""


class InputError(ValueError):
    """Invalid input. The message names the parameter, its value and the fix."""
