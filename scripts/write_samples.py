"""Write the sample inputs of `fslviz classify` to assets/classify, with their credits."""

from pathlib import Path

from fslviz.data.demo import sample_table
from fslviz.outputs import to_csv

FOLDER = Path(__file__).resolve().parent.parent / "assets" / "classify"

if __name__ == "__main__":
    table = sample_table()
    for path, content in zip(table["file"], table["image"], strict=True):
        (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / path).write_bytes(content)
    credits = table[["file", "label", "original", "credit", "licence", "licence_url"]]
    (FOLDER / "credits.csv").write_text(to_csv(credits), encoding="utf-8")
