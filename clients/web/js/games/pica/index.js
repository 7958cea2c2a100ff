import { enter } from "../../actions.js";
import { isReadable } from "../../api.js";
import { h } from "../../dom.js";
import { duration } from "../../language.js";
import { checkbox, choice } from "../../ui/parts.js";
import { peg } from "./board.js";
import { replay } from "./replay.js";
import { table } from "./table.js";
import { t } from "./texts.js";

export const pica = {
  name: "pica",
  title: "Pica y Fija",
  pitch: t.pitch,
  rules: () => [
    t.ruleHide,
    [h("strong", t.aFija, " ", peg("fija")), t.ruleFija],
    [h("strong", t.aPica, " ", peg("pica")), t.rulePica],
    t.ruleWin,
  ],
  options: () => [
    choice(
      "seconds",
      t.turnTime,
      [15, 30, 60, 120, 300].map((seconds) => [seconds, duration(seconds)]),
      60,
    ),
    isReadable("lobby") && checkbox("listed", t.public),
    checkbox("approval", t.approval),
  ],
  create: ({ seconds, listed, approval }) =>
    enter("enter", "crearSala", {
      tiempoTurno: seconds,
      publica: Boolean(listed),
      requiereAprobacion: Boolean(approval),
    }),
  join: (code) => enter("enter", "unirseSala", code),
  table,
  costOfLeaving: ({ phase, state }) => phase === "playing" && (state.winsIn === null ? t.opponentWins : t.endsUnrated),
  describeRoom: ({ details }) => t.perTurn(duration(details.tiempoTurno)),
  recorded: true,
  replay,
};
