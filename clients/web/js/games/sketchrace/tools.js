// The drawer's colours and brush sizes.

import { h } from "../../dom.js";
import { iconButton } from "../../ui/parts.js";
import { t } from "./texts.js";

// In the order of their names in texts.js.
const COLOURS =
  "#1b1b1f #8d8d99 #e5383b #fb8500 #ffd23f #2bb673 #2f80ed #8447ff #ff8fc0 #8b5a2b #ffffff".split(" ");
const SIZES = [4, 9, 20, 44];

const group = (name, legend, values, labels, chosen) =>
  h(
    `div.${name}`,
    { role: "radiogroup", "aria-label": legend },
    values.map((value, n) =>
      h("input", {
        type: "radio",
        name,
        value,
        checked: n === chosen,
        title: labels[n],
        "aria-label": labels[n],
        "--value": value,
      }),
    ),
  );

export function tools(clear) {
  const element = h(
    "form.tools",
    group("colours", t.colour, COLOURS, t.colours, 0),
    group("sizes", t.size, SIZES, t.sizes, 1),
    iconButton("trash", t.clear, clear),
  );
  const { colours, sizes } = element.elements;
  return { element, brush: () => ({ brushColor: colours.value, brushSize: Number(sizes.value) }) };
}
