"""The one kind of error that is shown to users as it is."""


class UserError(ValueError):
    """Input that cannot be used. The message names the cause and the place."""
