import { cpus } from 'node:os';
import { sum } from 'simple-statistics';

function times(): { idle: number; all: number } {
  const cores = cpus().map((core) => core.times);
  return { idle: sum(cores.map(({ idle }) => idle)), all: sum(cores.flatMap(Object.values)) };
}

/** The function that it returns gives the share of all cores' time that was used since, in percent. */
export function watchMachine(): () => number {
  const before = times();
  return () => {
    const after = times();
    return 100 * (1 - (after.idle - before.idle) / (after.all - before.all));
  };
}
