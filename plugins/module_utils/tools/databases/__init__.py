"""Adapters for databases, and the private servers that they measure."""
