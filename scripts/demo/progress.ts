import { SingleBar } from 'cli-progress';
import { sum } from 'simple-statistics';
import type { Plan } from '../../bench/harness/drive.js';
import type { Fleet, Run } from '../../bench/harness/fleet.js';
import type { Origin } from '../../bench/harness/origin.js';

export async function runWithProgress(
  name: string,
  fleet: Fleet,
  origin: Origin,
  plans: Plan[],
): Promise<Run> {
  const bar = new SingleBar({
    format: `${name.padEnd(12)} [{bar}] {value}/{total} reads, {loads} origin calls`,
    barsize: 24,
    stream: process.stdout,
    noTTYOutput: true,
    notTTYSchedule: 4000,
    // Otherwise the bar turns the terminal's line wrapping off, and Ctrl-C would leave it so.
    linewrap: true,
  });
  bar.start(sum(plans.map((plan) => plan.ids.length)), 0, { loads: 0 });
  const timer = setInterval(() => {
    const loads = origin.calls.length;
    // A reader that has died fails the run itself.
    fleet.readsDone().then(
      (done) => bar.update(done, { loads }),
      () => {},
    );
  }, 250);
  try {
    const run = await fleet.run(plans);
    bar.update(run.reads.length, { loads: run.calls.length });
    return run;
  } finally {
    clearInterval(timer);
    bar.stop();
  }
}
