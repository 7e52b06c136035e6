from tests.support.pmem import server  # noqa: F401
