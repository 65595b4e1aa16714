import { strictEqual } from 'node:assert';
import { Traffic } from '../../../dist/reader/hit/traffic.js';

/** Stops this process's readers from counting reads, for a baseline. Forewarm has no such option. */
export function stopCounting(): void {
  strictEqual(typeof Traffic.prototype.read, 'function');
  Traffic.prototype.read = () => 0;
}
