// The server refuses in each game's own language, and Pica y Fija's refusals have no code. So they are
// recognised by their text: these are the ones that a player of this page can meet.

import { pick } from "./language.js";

const REFUSALS = [
  ["Room not found", "Sala no encontrada"],
  ["The room is full", "La sala ya está llena"],
  ["No public room is open", "No hay salas públicas disponibles"],
  ["The room has been closed", "La sala se ha cerrado"],
  ["The server has lost this room", "El servidor perdió esta sala"],
  ["The room was closed after repeated errors", "La sala se cerró por errores repetidos"],
  ["The room was closed for inactivity", "La sala se cerró por inactividad"],
  ["You were away too long and lost your seat", "Estuviste ausente y perdiste tu lugar"],
  ["Your opponent did not arrive", "Tu oponente no llegó"],
  ["A player did not make a first move", "Un jugador no hizo su primera jugada"],
  ["You did not make a first move in time", "No hiciste tu primera jugada a tiempo"],
  ["Your moves kept failing on the server", "Tus jugadas fallaron varias veces en el servidor"],
  ["You are banned from this server", "Tienes prohibido el acceso a este servidor"],
  ["You have no seat in this room", "No tienes un lugar en esta sala"],
  ["That party is full, or is of another size", "Ese grupo está lleno o tiene otro tamaño"],
  ["A player did not come, or has left", "Un jugador no llegó o se ha ido"],
  ["The invitation was declined", "La invitación fue rechazada"],
  ["You cannot invite this player for now", "No puedes invitar a este jugador por ahora"],
  ["There are not enough funds", "No hay fondos suficientes"],
  ["There are too few players", "Faltan jugadores"],
  ["The message is not valid", "El mensaje no es válido"],
  ["The server could not do that", "El servidor no pudo hacer eso"],
  ["That is not available here", "Eso no está disponible aquí"],
  ["Spectators cannot play", "Los espectadores no pueden jugar"],
  ["The host does not let you watch this room", "El anfitrión no te deja ver esta sala"],
  ["No new matches during maintenance", "No hay partidas nuevas durante el mantenimiento"],
  ["That came too late: the game has moved on", "Eso llegó tarde: la partida ya avanzó"],
  ["Your opponent is away, and would not get this", "Tu rival está ausente y no lo recibiría"],
  ["The server is busy: try again shortly", "El servidor está ocupado: inténtalo en breve"],
  ["The message is too large", "El mensaje es demasiado grande"],
  ["The message is nested too deeply", "El mensaje tiene demasiados niveles"],
  ["The text is too long", "El texto es demasiado largo"],
  ["Too many messages: slow down", "Demasiados mensajes: ve más despacio"],
  ["Too many new rooms: wait a minute", "Demasiadas salas nuevas: espera un minuto"],
  ["Too many wrong codes: wait a minute", "Demasiados códigos erróneos: espera un minuto"],
  ["Too many messages are waiting", "Hay demasiados mensajes en espera"],
  [
    "The server is busy, and you or others at your address are using more than your share",
    "El servidor está ocupado, y tú u otros en tu dirección están usando más de lo que les toca",
  ],
  ["The room holds too much data", "La sala tiene demasiados datos"],
  ["The room has too many spectators", "La sala tiene demasiados espectadores"],
  ["Room not found.", "Sala no encontrada."],
  ["The room is full.", "Sala llena."],
  ["That request is no longer waiting", "La solicitud ya no está pendiente"],
  ["It is not your turn", "No es tu turno"],
  ["The game is over", "El juego ya terminó"],
  ["No match is under way", "No hay ninguna partida en curso"],
  ["You cannot change your number after the start", "No puedes cambiar tu número después de empezar"],
  ["Only the room's owner can do that", "Solo quien dirige la sala puede hacer eso"],
  ["A game is under way", "Hay una partida en curso"],
  ["A game needs at least two players", "Hacen falta al menos dos jugadores"],
  ["Only the drawer picks the word", "Solo quien dibuja elige la palabra"],
];

export function inOwnLanguage(message) {
  const [text, errorId = ""] = String(message).split(/(?= \(error \w+\)$)/);
  const pair = REFUSALS.find((texts) => texts.includes(text));
  return pair ? pick(pair) + errorId : message;
}
