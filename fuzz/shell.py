"""Fuzzes the analysis of command lines, their output and the files that they write.

python -m fuzz.shell -max_total_time=300
"""

from fuzz.guided import run

if __name__ == "__main__":
    run("shell", "facts")
