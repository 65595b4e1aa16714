import { now } from './journal.js';

const BEAT_MS = 10;

let total = 0;
let last = sample();
setInterval(beat, BEAT_MS).unref();

function sample(): { at: number; cpuMs: number } {
  const { user, system } = process.cpuUsage();
  return { at: now(), cpuMs: (user + system) / 1000 };
}

function beat(): void {
  const next = sample();
  total += Math.max(0, next.at - last.at - BEAT_MS - (next.cpuMs - last.cpuMs));
  last = next;
}

/** How long this process has had a timer due and no core to run it on. Its own work does not count. */
export function starvedMs(): number {
  if (now() - last.at > BEAT_MS) beat();
  return total;
}
