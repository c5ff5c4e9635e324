"""How a correction is put in place."""


def corrects(cls):
    """Replace the class's or module's function of the same name; the replacement gets the original first."""
    def install(new):
        old = getattr(cls, new.__name__, None)
        setattr(cls, new.__name__, lambda self, *args, **kwargs: new(old, self, *args, **kwargs))
    return install
