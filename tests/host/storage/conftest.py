from tests.support.storage import machine

__all__ = ["machine"]
