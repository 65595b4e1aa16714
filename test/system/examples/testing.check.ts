import { expect, test } from 'vitest';
import { install } from './example.js';

test('its tests pass under Jest and under Vitest, without a warning', async () => {
  const example = await install('examples/testing');
  for (const runner of ['jest', 'vitest']) {
    const output = await example.script([runner], { REDIS_URL: example.redisUrl });
    expect(output).toMatch(/Tests:? +\d+ passed/);
    expect(output).not.toMatch(/warning|did not exit/i);
  }
});
