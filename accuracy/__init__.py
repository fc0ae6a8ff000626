"""Measures how right the gate is. docs/accuracy.md has the method. None of this ships in the package."""
