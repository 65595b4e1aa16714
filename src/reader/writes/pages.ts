import { clearImmediate, setImmediate } from '../../redis/timers.js';

export type Source<Item> = Iterable<Item> | AsyncIterable<Item>;

export interface Paging {
  readonly size: number;
  readonly atOnce: number;
}

export function splitIntoPages<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, page) =>
    items.slice(page * size, (page + 1) * size),
  );
}

/**
 * Hands a source's items to `run` in pages, and takes no more of them while `atOnce` pages are under way.
 * A page goes early when the source pauses. After a failure, what has been taken is still run.
 */
export async function streamInPages<Input, Item>(
  source: Source<Input>,
  parse: (input: Input) => Item,
  { size, atOnce }: Paging,
  run: (page: Item[]) => Promise<unknown>,
): Promise<void> {
  const running = new Set<Promise<unknown>>();
  const failures: unknown[] = [];
  let page: Item[] = [];
  let pause: NodeJS.Immediate | undefined;
  const send = (): void => {
    clearImmediate(pause);
    pause = undefined;
    if (page.length === 0) return;
    const sent: Promise<unknown> = run(page)
      .catch((error) => failures.push(error))
      .then(() => {
        running.delete(sent);
        sendIfRoom();
      });
    running.add(sent);
    page = [];
  };
  const sendIfRoom = (): void => {
    if (running.size < atOnce) send();
  };

  try {
    for await (const input of source) {
      page.push(parse(input));
      pause ??= setImmediate(sendIfRoom);
      while (page.length >= size) {
        if (running.size < atOnce) send();
        else await Promise.race(running);
      }
      if (failures.length > 0) break;
    }
  } finally {
    send();
    await Promise.all(running);
  }
  if (failures.length > 0) throw failures[0];
}
