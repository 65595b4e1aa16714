import { defineKey } from 'forewarm';
import { z } from 'zod';

export const product = defineKey('product:{id}', {
  ttl: '10m',
  params: z.object({ id: z.number().int() }),
  value: z.object({ id: z.number(), name: z.string() }),
});
