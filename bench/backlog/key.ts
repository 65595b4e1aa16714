import { z } from 'zod';
import { defineKey } from '../../dist/index.js';

/** Stale a second after it is written, and still served when the run ends. */
export const item = defineKey('item:{id}', { params: z.object({ id: z.int() }), ttl: '1s', stale: '1h' });
