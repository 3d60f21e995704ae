"""The benchmarks behind scripts/bench.

Each module here that has a `run(settings: Settings) -> None` is one benchmark, named as the module
with hyphens. The first line of its docstring is its summary. It prints its figures as Markdown.
"""
