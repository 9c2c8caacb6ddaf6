"""The methods that GPN and GML are compared with. Several backbones count as one, side by side.

Defaults were chosen on val classes by benchmarks/tune.py, as GML's were.
"""
