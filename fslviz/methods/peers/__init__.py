"""The baseline methods that GPN and GML are compared with. They treat several backbones as one, concatenated.

Defaults were chosen on val classes by benchmarks/tune.py, as GML's were.
"""
