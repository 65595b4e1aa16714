import { setTimeout as sleep } from 'node:timers/promises';

/** Starts a read every `everyMs` until `enough` settles, and reports how each one ended. */
export async function readUntil<T>(enough: Promise<unknown>, read: () => Promise<T>, everyMs = 5) {
  const outcomes: Promise<PromiseSettledResult<T>[]>[] = [];
  let done = false;
  const stop = () => {
    done = true;
  };
  enough.then(stop, stop);
  while (!done) {
    outcomes.push(Promise.allSettled([read()]));
    await sleep(everyMs);
  }
  await enough;
  return (await Promise.all(outcomes)).flat();
}
