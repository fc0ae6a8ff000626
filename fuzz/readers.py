"""Fuzzes every format's reader, and from there the facts, rules, reports and spans.

python -m fuzz.readers -max_total_time=300
"""

from fuzz.guided import run

if __name__ == "__main__":
    run("transcript", "readers", "facts", "otlp")
