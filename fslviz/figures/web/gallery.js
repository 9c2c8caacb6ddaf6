// A card for each classified picture.

function draw(root, data) {
  const { classes, labels, probabilities } = data;
  const ranked = (index) => range(classes.length).sort((a, b) => probabilities[index][b] - probabilities[index][a]);
  const cards = labels.map((label, index) => {
    const [sure, second] = [probabilities[index][label], ranked(index).find((way) => way !== label)];
    return el(
      ".fv-answer.fv-panel",
      { style: { "--c": classes[label].colour, "--share": percent(sure) } },
      tile(data, index, classes[label].colour),
      el("b", {}, classes[label].name),
      el("i"),
      el(".fv-faint", {}, percent(sure), sure < data.doubtfulBelow && `, or ${classes[second].name}`),
    );
  });
  root.append(
    el(".fv-lead", {}, data.lead),
    el(".fv-legend", {}, classes.map((kind, way) => el("span", {}, className(kind), el("b", {}, String(data.counts[way]))))),
    el(".fv-gallery", {}, cards),
  );
  arrowKeysAmong([...root.querySelectorAll(".fv-tile")]);
  tooltip(root, (index) =>
    imageCard(data, index, ranked(index).slice(0, 4).map((way) => [className(classes[way]), ` ${percent(probabilities[index][way])}`]).map((line) => el("", {}, line))),
  );
}
