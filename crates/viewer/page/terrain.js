// Draws a grid of bars in three dimensions, which can be turned. It needs no WebGL.

import { draggable, h, hoverable, painter, surface } from "./dom.js";
import { diverging, theme } from "./palette.js";
import { clamp, most, ticks } from "./units.js";

/**
 * @typedef {object} Grid
 * @property {{name: string, shares: number[], excesses: number[], isMarked: boolean}[]} rows Heights from 0 to 1, and colours from -1 to 1.
 * @property {import("./types.js").Span} span
 * @property {(row: number, column: number) => import("./dom.js").Child[]} describe
 * @property {(row: number, column: number) => void} choose
 * @typedef {[number, number]} Point
 */

/** They outlast a change of the data. */
const angles = { turn: -0.42, tilt: 0.72 };
const [LENGTH, HEIGHT] = [1.6, 0.3];
const NAME_CHARACTERS = 34;

/** Both ends tell queues apart. @param {string} name */
const shortened = (name) =>
  name.length > NAME_CHARACTERS
    ? `${name.slice(0, NAME_CHARACTERS / 2 - 1)}…${name.slice(-NAME_CHARACTERS / 2)}`
    : name;

/** @param {Point[]} corners @param {number} x @param {number} y */
function encloses(corners, x, y) {
  const sides = corners.map(([ax, ay], at) => {
    const [bx, by] = corners[(at + 1) % corners.length];
    return Math.sign((bx - ax) * (y - ay) - (by - ay) * (x - ax));
  });
  return sides.includes(1) !== sides.includes(-1);
}

/** @param {Grid} grid */
export function terrain({ rows, span, describe, choose }) {
  const label = "Busy share by time and row. Drag or use the arrow keys to turn it. The table beside it has each row.";
  const canvas = h("canvas", { id: "terrain", tabindex: "0", role: "application", "aria-label": label });
  const [columns, depth] = [rows[0].shares.length, clamp(rows.length * 0.12, 0.3, 1.2)];
  const names = rows.map(({ name, isMarked }) => (isMarked ? `${name}, the straggler` : shortened(name)));
  /** From the back to the front. @type {{row: number, column: number, corners: Point[]}[]} */
  let faces = [];

  const repaint = painter(canvas, () => {
    const { pen, width, height } = surface(canvas);
    const [sin, cos, up, away] = [
      Math.sin(angles.turn),
      Math.cos(angles.turn),
      Math.cos(angles.tilt),
      Math.sin(angles.tilt),
    ];
    const across = LENGTH * Math.abs(cos) + depth * Math.abs(sin);
    const down = (LENGTH * Math.abs(sin) + depth * Math.abs(cos)) * away + HEIGHT * up;
    const margin = 20 + Math.max(40, most(names.map((name) => pen.measureText(name).width)));
    const scale = Math.max(1, Math.min((width - 2 * margin) / across, (height - 80) / down));
    /** @type {(column: number, row: number, share: number) => Point} */
    const project = (column, row, share) => {
      const [x, y] = [(column / columns - 0.5) * LENGTH, (row / rows.length - 0.5) * depth];
      return [
        width / 2 + (x * cos + y * sin) * scale,
        height / 2 + ((y * cos - x * sin) * away - (share - 0.5) * HEIGHT * up) * scale,
      ];
    };
    const trace = (/** @type {Point[]} */ corners) => {
      pen.beginPath();
      corners.forEach(([x, y]) => pen.lineTo(x, y));
    };
    // The edges that are nearest the eye, and those that are furthest.
    const [nearRow, nearColumn] = [cos > 0 ? rows.length : 0, sin < 0 ? columns : 0];
    const [farRow, farColumn] = [rows.length - nearRow, columns - nearColumn];
    trace([project(0, 0, 0), project(columns, 0, 0), project(columns, rows.length, 0), project(0, rows.length, 0)]);
    pen.fillStyle = theme.band;
    pen.fill();
    [pen.strokeStyle, pen.fillStyle] = [theme.line, theme.faint];
    for (const share of [0, 0.5, 1]) {
      const ends = [
        project(farColumn, nearRow, share),
        project(farColumn, farRow, share),
        project(nearColumn, farRow, share),
      ];
      trace(ends);
      pen.stroke();
      pen.textAlign = ends[0][0] < width / 2 ? "right" : "left";
      if (share > 0 && up > 0.3)
        pen.fillText(`${share * 100}%`, ends[0][0] + (ends[0][0] < width / 2 ? -6 : 6), ends[0][1]);
    }

    faces = [];
    const gap = rows.length > 96 ? 0 : rows.length > 24 ? 0.1 : 0.16;
    for (let step = 0; step < rows.length * columns; step++) {
      const [outer, inner] = [Math.floor(step / columns), step % columns];
      const [row, column] = [farRow ? rows.length - 1 - outer : outer, farColumn ? columns - 1 - inner : inner];
      const [share, excess] = [rows[row].shares[column], rows[row].excesses[column]];
      const [back, front] = farRow ? [row + 1 - gap, row + gap] : [row + gap, row + 1 - gap];
      const [far, near] = farColumn ? [column + 1, column] : [column, column + 1];
      const top = [
        project(far, back, share),
        project(near, back, share),
        project(near, front, share),
        project(far, front, share),
      ];
      const next = Math.min(share, rows[row].shares[column + near - far] ?? 0);
      /** @type {[number, Point[] | false][]} */
      const sides = [
        [0.66, share > next && [top[1], top[2], project(near, front, next), project(near, back, next)]],
        [0.82, share > 0 && [top[3], top[2], project(near, front, 0), project(far, front, 0)]],
        [1, top],
      ];
      for (const [shade, corners] of sides) {
        if (!corners) continue;
        trace(corners);
        pen.strokeStyle = pen.fillStyle = diverging(excess, shade);
        pen.fill();
        // Or the seams between faces would show.
        pen.lineWidth = 0.5;
        pen.stroke();
        faces.push({ row, column, corners });
      }
    }
    pen.lineWidth = 1;

    const caption = (/** @type {string} */ text, /** @type {Point} */ [x, y], /** @type {number} */ side) => {
      pen.textAlign = Math.abs(side) < 0.2 ? "center" : side < 0 ? "right" : "left";
      pen.fillText(text, x + side * 10, y + 6 + (1 - Math.abs(side)) * 8);
    };
    pen.fillStyle = theme.faint;
    for (const { at, text } of ticks(span, 6)) {
      caption(text, project(((at - span.from) / (span.to - span.from)) * columns, nearRow, 0), nearRow ? sin : -sin);
    }
    const [[x0, y0], [x1, y1]] = [project(nearColumn, 0, 0), project(nearColumn, 1, 0)];
    const every = Math.ceil(Math.min(14 / Math.abs(y1 - y0), 90 / Math.abs(x1 - x0)));
    const marked = rows.flatMap((row, at) => (row.isMarked ? [at] : []));
    for (const [at, { isMarked }] of rows.entries()) {
      if (!isMarked && (at % every !== 0 || marked.some((other) => Math.abs(other - at) < every))) continue;
      pen.fillStyle = isMarked ? theme.ink : theme.faint;
      caption(names[at], project(nearColumn, at + 0.5, 0), nearColumn ? cos : -cos);
    }
  });

  const turnTo = (/** @type {number} */ turn, /** @type {number} */ tilt) => {
    Object.assign(angles, { turn, tilt: clamp(tilt, 0.05, Math.PI / 2) });
    repaint();
  };
  const under = (/** @type {MouseEvent} */ event) =>
    faces.findLast((face) => encloses(face.corners, event.offsetX, event.offsetY));
  draggable(canvas, (down) => {
    const [{ turn, tilt }, face] = [angles, under(down)];
    return {
      move: (x, y) => turnTo(turn + x / 200, tilt + y / 200),
      click: () => face && choose(face.row, face.column),
    };
  });
  hoverable(canvas, (event) => {
    const face = under(event);
    return face && describe(face.row, face.column);
  });
  canvas.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!by) return;
    event.preventDefault();
    turnTo(angles.turn + by[0] / 10, angles.tilt + by[1] / 10);
  });
  return canvas;
}
