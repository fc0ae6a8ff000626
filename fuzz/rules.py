"""Fuzzes the loading of rules and settings, and the use of those that load.

python -m fuzz.rules -max_total_time=300
"""

from fuzz.guided import run

if __name__ == "__main__":
    run("rule_file", "rules", "config", "globs", "located_yaml")
