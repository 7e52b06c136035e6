---
# The tools role imports this for the variables alone, so that one remote call covers fio and all else.
[]
