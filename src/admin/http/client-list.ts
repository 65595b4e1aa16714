import type { Queue } from 'bullmq';
import { shared } from './shared.js';

const SHARED_MS = 100;

/**
 * To see whether a queue has workers, Bull Board fetches and parses Redis's whole CLIENT LIST, for each
 * queue at every poll. Each origin adds a queue and a connection per worker, so that grows with the square.
 * Queues given to the function that this returns share one list, and each parses only its own lines.
 */
export function clientListSharer(): (queue: Queue) => void {
  let linesByServer: (() => Promise<string[][]>) | undefined;
  return ({ backend }) => {
    const fetchLists = backend.getClientList.bind(backend);
    linesByServer ??= shared(SHARED_MS, async () => (await fetchLists()).map((list) => list.split('\n')));
    const everyLine = linesByServer;
    const own = ` name=${backend.clientName()}`;
    backend.getClientList = async () =>
      (await everyLine()).map((lines) => lines.filter((line) => line.includes(own)).join('\n'));
  };
}
