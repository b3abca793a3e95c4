"""What armaspec raises and warns."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class ConvergenceWarning(UserWarning):
    """Sampling fell short of its standard at the highest effort. The message says what to change."""


class ModelWarning(UserWarning):
    """The series plainly contradicts the model. The message says how, and what to change."""


class FitFailedWarning(UserWarning):
    """Some series of `fit_many` could not be fitted. The message names them."""
