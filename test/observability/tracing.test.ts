import { trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { BullMQOtel } from 'bullmq-otel';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { range } from '../../bench/harness/plans.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
const tracer = trace.getTracer('shop');
const telemetry = new BullMQOtel({ tracerName: 'forewarm' });

const key = defineKey('product:{id}', { ttl: '1h', wait: '20s' });
const activeTrace = (): string => trace.getActiveSpan()?.spanContext().traceId ?? 'none';
/** Its value is the trace that it was loaded in. */
const handler = defineHandler(key, { load: activeTrace });

function inRequest<T>(work: () => Promise<T>): Promise<{ traceId: string; result: T }> {
  return tracer.startActiveSpan('request', async (span) => {
    const result = await work().finally(() => span.end());
    return { traceId: span.spanContext().traceId, result };
  });
}

test.for([5, 300])('each of %i concurrent reads has its own load in its trace', async (count, { rig }) => {
  await rig.worker([handler], { telemetry });
  const reader = rig.reader({ telemetry });
  const reads = await Promise.all(
    range(count).map((id) => inRequest(() => reader.get(key, { id: `${id}` }))),
  );
  expect(reads.map(({ result }) => result)).toEqual(reads.map(({ traceId }) => traceId));
});

test(`the job's span is a child of the request's`, async ({ rig }) => {
  await rig.worker([handler], { telemetry });
  const { traceId } = await inRequest(() => rig.reader({ telemetry }).refresh(key, { id: '1' }));
  await eventually(() => {
    const spans = exporter.getFinishedSpans().filter((span) => span.spanContext().traceId === traceId);
    const request = spans.find(({ name }) => name === 'request');
    const job = spans.find(({ name }) => name.startsWith('process'));
    expect(job?.parentSpanContext?.spanId ?? 'none').toBe(request?.spanContext().spanId);
  });
});

test('a background refresh is in the trace of the hit that asked for it', async ({ rig }) => {
  const brief = defineKey('brief', { ttl: '50ms', stale: '1h', beta: 0 });
  await rig.worker([defineHandler(brief, { load: activeTrace })], { telemetry });
  const reader = rig.reader({ telemetry });
  await reader.set(brief, undefined, 'old');
  let asker = '';
  await eventually(async () => {
    const { traceId, result } = await inRequest(() => reader.getEntry(brief));
    asker = traceId;
    expect(result.status).toBe('stale');
  });
  await rig.events.next(({ type }) => type === 'load');
  expect(await reader.get(brief)).toBe(asker);
});

test('a batch is in the trace of its first traced read', async ({ rig }) => {
  const batched = defineHandler(key, {
    loadMany(items) {
      for (const item of items) item.resolve(activeTrace());
    },
  });
  await rig.worker([batched], { telemetry });
  const reader = rig.reader({ telemetry });
  const [untraced, { traceId, result }] = await Promise.all([
    reader.get(key, { id: '1' }),
    inRequest(() => reader.get(key, { id: '2' })),
  ]);
  expect([untraced, result]).toEqual([traceId, traceId]);
});

test('jobs carry nothing without the option, or for a read outside any trace', async ({ rig }) => {
  const queue = onlyQueue(await rig.worker([handler]));
  await inRequest(() => rig.reader().refresh(key, { id: '1' }));
  await rig.reader({ telemetry }).refresh(key, { id: '2' });
  await untilUnfinished(queue, 0);
  const jobs = await queue.getCompleted();
  expect(jobs.length).toBeGreaterThanOrEqual(2);
  expect(JSON.stringify(jobs.map(({ data, opts }) => [data, opts]))).not.toMatch(/trace|telemetry/);
});
