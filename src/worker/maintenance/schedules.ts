import { definitionId } from '../../keys/key.js';
import { type Schedule, Schedulers } from '../../queue/schedulers.js';
import type { Services } from '../services.js';

/** A schedule outlasts a restart of its workers, and the tick that fell into it then runs late. */
const KEEP_UNSERVED_MS = 30_000;

/** Makes the schedulers in Redis match the code of the workers that are alive. One worker does it each second. */
export class ScheduleKeeper {
  private readonly services: Services;
  private readonly schedulers: Schedulers;
  private unservedSince = new Map<string, number>();

  constructor(services: Services) {
    this.services = services;
    this.schedulers = new Schedulers(services.queues);
  }

  async reconcile(): Promise<void> {
    // On others' turns too, or an absence that ended long ago would count towards the next one.
    if (this.unservedSince.size > 0)
      for (const id of (await this.wanted()).keys()) this.unservedSince.delete(id);
    if (!(await this.services.fleet.takeTurn('schedules'))) return;
    const [wanted, stored] = await Promise.all([this.wanted(), this.schedulers.list()]);
    const now = performance.now();
    const unservedSince = new Map<string, number>();
    const steps = stored.map(async (existing) => {
      const id = definitionId(existing.pattern, existing.version);
      const schedule = wanted.get(id);
      if (!wanted.delete(id)) {
        const since = this.unservedSince.get(id) ?? now;
        unservedSince.set(id, since);
        if (now - since > KEEP_UNSERVED_MS) await this.schedulers.remove(existing);
      } else if (schedule === undefined) {
        await this.schedulers.remove(existing);
      } else if (schedule.cron !== existing.cron || schedule.tz !== existing.tz) {
        await this.schedulers.put(schedule);
      } else if (await this.schedulers.isBroken(existing)) {
        await this.schedulers.repair(existing);
      }
    });
    this.unservedSince = unservedSince;
    await Promise.all([
      ...steps,
      ...Array.from(wanted.values(), (schedule) => schedule && this.schedulers.put(schedule)),
    ]);
  }

  /** For each key that is served, what the worker that started last says. So old and new code do not take turns. */
  private async wanted(): Promise<Map<string, Schedule | undefined>> {
    const workers = (await this.services.fleet.workers()).toSorted((a, b) => a.startedAt - b.startedAt);
    const wanted = new Map<string, Schedule | undefined>();
    for (const { pattern, version, schedule } of workers.flatMap(({ handlers }) => handlers)) {
      wanted.set(definitionId(pattern, version), schedule && { pattern, version, ...schedule });
    }
    return wanted;
  }
}
