// The application: its HTTP server, or a contender's worker. Every contender runs on this same code.
import Fastify from 'fastify';
import { openDatabase } from '../../jobs/database.js';
import { importContender, type Settings } from '../harness/contender.js';
import { ownCpuUs } from '../harness/meters/cpu.js';
import { countingOrigin, type Origin, type OriginCall } from '../harness/origin.js';
import { serve } from '../harness/serve.js';
import { filmsNowShowing } from './shop.js';

const PATH = '/films/now-showing';
let origin: Origin;
const waitedAt: number[] = [];

const filmsMember = {
  async connect(databaseUrl: string): Promise<void> {
    const db = await openDatabase(databaseUrl);
    origin = countingOrigin(() => filmsNowShowing(db), 0);
  },
  /** Gives the API's URL. */
  async listen(module: string, settings: Settings): Promise<string> {
    const cache = await (await importContender(module)).openReader(settings, origin.load);
    const app = Fastify().get(PATH, async () => {
      const { value, waited } = await cache.read(0);
      if (waited) waitedAt.push(Date.now());
      return value;
    });
    return (await app.listen({ host: '127.0.0.1', port: 0 })) + PATH;
  },
  async work(module: string, settings: Settings): Promise<void> {
    await (await importContender(module)).openWorker?.(settings, origin.load);
  },
  cpuUs: ownCpuUs,
  queries: (): OriginCall[] => origin.calls,
  /** When each read that waited was answered, in epoch milliseconds. */
  waitedAt: (): number[] => waitedAt,
};
export type FilmsMember = typeof filmsMember;

serve(filmsMember);
