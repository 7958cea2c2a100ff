import { count, translate } from "../../language.js";

export const t = translate({
  pitch: ["Crack their four digits first. Two players.", "Descifra sus cuatro cifras primero. Para dos."],
  ruleHide: [
    "Each player hides four different digits. Take turns guessing.",
    "Cada uno esconde cuatro cifras distintas. Se adivina por turnos.",
  ],
  ruleFija: [" is a right digit in the right place.", " es una cifra correcta en su lugar."],
  rulePica: [" is a right digit in another place.", " es una cifra correcta en otro lugar."],
  ruleWin: ["The first to get four fijas wins.", "Gana quien consiga primero cuatro fijas."],
  aFija: ["A fija", "Una fija"],
  aPica: ["A pica", "Una pica"],
  fijaShort: ["fija: right place", "fija: en su lugar"],
  picaShort: ["pica: another place", "pica: en otro lugar"],
  turnTime: ["Time for each turn", "Tiempo por turno"],
  perTurn: [(time) => `${time} a turn`, (time) => `${time} por turno`],
  public: ["List it among the open rooms", "Mostrarla entre las salas abiertas"],
  approval: ["I approve who joins (keeps it unlisted)", "Yo apruebo quién entra (sala no pública)"],

  waiting: ["Waiting for an opponent", "Esperando rival"],
  sendLink: ["Send this link to a friend.", "Envía este enlace a alguien."],
  awaitingHost: ["Waiting for the host to let you in", "Esperando a que el anfitrión te acepte"],
  wantsToJoin: ["wants to join", "quiere entrar"],
  accept: ["Accept", "Aceptar"],
  decline: ["Decline", "Rechazar"],
  opponentLeft: [
    "Your opponent left, or chose no number in time. The room is open again.",
    "Tu rival se fue o no eligió su número a tiempo. La sala vuelve a estar abierta.",
  ],

  chooseSecret: ["Choose your secret number", "Elige tu número secreto"],
  bothChoosing: ["The players are choosing their numbers", "Los jugadores eligen sus números"],
  isChoosing: [(name) => `${name} is choosing a number`, (name) => `${name} está eligiendo su número`],
  choosing: ["Choosing…", "Eligiendo…"],
  secret: ["Secret number", "Número secreto"],
  hidden: ["hidden", "oculto"],
  yourTurn: ["Your turn", "Tu turno"],
  turnOf: [(name) => `${name}'s turn`, (name) => `Turno de ${name}`],
  timeRanOut: ["Time ran out", "Tiempo agotado"],
  youRanOut: ["Your time ran out, so the turn has passed.", "Se acabó tu tiempo y pasó el turno."],
  isAway: [(name) => `${name} is away`, (name) => `${name} está ausente`],
  winsIn: [
    (time) => `Your opponent is away. If you wait, you win in ${time}.`,
    (time) => `Tu rival está ausente. Si esperas, ganas en ${time}.`,
  ],
  endsUnrated: [
    "If your opponent has been away for 5 seconds, the game will end with no result. If you wait, you win.",
    "Si tu rival lleva 5 segundos ausente, la partida quedará sin resultado. Si esperas, ganas.",
  ],

  keypad: ["Keypad", "Teclado"],
  yourNumber: ["Your number", "Tu número"],
  erase: ["Erase", "Borrar"],
  random: ["Pick at random", "Elegir al azar"],
  hide: ["Hide it", "Esconderlo"],
  guess: ["Guess", "Probar"],
  repeated: [(digit) => `${digit} is already in your number`, (digit) => `El ${digit} ya está en tu número`],
  fourDigits: ["A number has four different digits", "El número lleva cuatro cifras distintas"],
  notYet: ["It is not your turn yet", "Aún no es tu turno"],
  scratchPad: ["Scratch pad", "Borrador"],
  scratchHint: ["tap to rule out, again to keep", "toca para descartar, otra vez para marcar"],
  marks: [
    { open: "undecided", out: "ruled out", in: "in the number" },
    { open: "sin decidir", out: "descartado", in: "está en el número" },
  ],

  yourGuesses: ["Your guesses", "Tus intentos"],
  guessesOf: [(name) => `${name}'s guesses`, (name) => `Intentos de ${name}`],
  noGuesses: ["No guesses yet", "Aún sin intentos"],

  youWon: ["You won!", "¡Ganaste!"],
  winner: [(name) => `${name} won`, (name) => `Ganó ${name}`],
  noWinner: ["Nobody won", "Nadie ganó"],
  cracked: [
    (tries) => `Cracked in ${count(tries, "guess", "guesses")}.`,
    (tries) => `Descifrado en ${count(tries, "intento")}.`,
  ],
  abandoned: [
    "The game was abandoned: both players stopped playing.",
    "La partida quedó abandonada: los dos dejaron de jugar.",
  ],
  resign: ["Resign", "Rendirse"],
  resignTitle: ["Resign?", "¿Te rindes?"],
  opponentWins: ["Your opponent will win this game.", "Tu rival ganará esta partida."],
  rematch: ["Rematch", "Revancha"],
  rematchAsked: ["Waiting for an answer…", "Esperando respuesta…"],
  wantsRematch: [(name) => `${name} wants a rematch`, (name) => `${name} quiere la revancha`],

  step: [(n, total) => `Move ${n} of ${total}`, (n, total) => `Jugada ${n} de ${total}`],
  move: ["Move", "Jugada"],
  first: ["To the start", "Al principio"],
  previous: ["Previous move", "Jugada anterior"],
  next: ["Next move", "Jugada siguiente"],
  last: ["To the end", "Al final"],
});

/** The same in both languages. */
export const scoreText = ({ fijas, picas }) => `${count(fijas, "fija")}, ${count(picas, "pica")}`;
