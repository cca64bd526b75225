"""The parts of models.py: the contenders, their processes, and the report."""
