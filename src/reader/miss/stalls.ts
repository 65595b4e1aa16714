import { monotonicNow } from '../../redis/monotonic.js';

/** A stall is forgotten once nothing has waited for the pattern for this long. */
const REMEMBER_MS = 10_000;

interface PatternRecord {
  lastValueAt: number;
  overdueMs: number;
  until: number;
}

/**
 * Notices that all of a pattern's loads hang: a whole wait has run out, and no key of it has loaded meanwhile.
 * Until one does, reads that have an old value to fall back on need not each wait to find that out.
 */
export class Stalls {
  /** By the end of their entry keys, which names pattern and version. */
  private readonly patterns = new Map<string, PatternRecord>();

  loaded(entryKey: string): void {
    const record = this.recordOf(entryKey);
    record.lastValueAt = monotonicNow();
    record.overdueMs = 0;
  }

  ranOut(entryKey: string, waitMs: number, begunAt: number): void {
    const record = this.recordOf(entryKey);
    if (record.lastValueAt > begunAt) return;
    record.overdueMs = Math.max(this.overdueMs(entryKey), waitMs);
    record.until = monotonicNow() + REMEMBER_MS;
  }

  /** The longest wait that has run out in the pattern's present stall; 0 if there is none. */
  overdueMs(entryKey: string): number {
    const record = this.recordOf(entryKey);
    const now = monotonicNow();
    if (now > record.until) record.overdueMs = 0;
    record.until = now + REMEMBER_MS;
    return record.overdueMs;
  }

  private recordOf(entryKey: string): PatternRecord {
    const pattern = entryKey.slice(entryKey.lastIndexOf('}'));
    return this.patterns.getOrInsertComputed(pattern, () => ({
      lastValueAt: -Infinity,
      overdueMs: 0,
      until: -Infinity,
    }));
  }
}
