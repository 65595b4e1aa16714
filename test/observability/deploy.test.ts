import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { promtool, promtoolOn } from './promtool.js';
import { type Scrape, scrape } from './scrape.js';

const ALERTS = fileURLToPath(new URL('../../deploy/monitoring/alerts.yml', import.meta.url));
const DASHBOARD = new URL('../../deploy/monitoring/dashboard.json', import.meta.url);

const rules: { alert: string; expr: string }[] = parse(readFileSync(ALERTS, 'utf8')).groups[0].rules;
const panels: { targets: { expr: string }[] }[] = JSON.parse(readFileSync(DASHBOARD, 'utf8')).panels;
const queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
const key = defineKey('product:{id}', { ttl: '1h' });
const handler = defineHandler(key, { load: () => 'a chair' });

/** The selectors in some expressions that match no series. Grafana's variables match any. */
function unmatched(expressions: string[], { sum }: Scrape): string[] {
  const selectors = Array.from(expressions.join('\n').matchAll(/forewarm_(\w+)(\{[^}]*\})?/g));
  expect(selectors.length).toBeGreaterThanOrEqual(expressions.length);
  return selectors
    .filter(([, name = '', matchers = '']) => {
      const labels = Array.from(matchers.matchAll(/(\w+)="([^"]*)"/g), ([, label, value]) => [label, value]);
      return sum(name, Object.fromEntries(labels)) === undefined;
    })
    .map(([selector]) => selector);
}

async function afterTraffic(rig: Rig): Promise<Scrape> {
  const worker = await rig.worker([handler]);
  const reader = rig.reader();
  await reader.get(key, { id: '1' });
  await rig.events.next(({ type }) => type === 'load');
  return scrape(reader, worker);
}

test(`promtool accepts a reader's and a worker's metrics as one text`, async ({ rig }) => {
  promtool(['check', 'metrics'], (await afterTraffic(rig)).text);
});

test(`promtool accepts the rules and the dashboard's queries`, () => {
  promtool(['check', 'rules', ALERTS]);
  const asRules = queries.map((query, index) => ({
    record: `query${index}`,
    expr: query.replaceAll('$__rate_interval', '1m'),
  }));
  promtoolOn(['check', 'rules'], { groups: [{ name: 'dashboard', rules: asRules }] });
});

test('every metric on the dashboard exists', async ({ rig }) => {
  expect(unmatched(queries, await afterTraffic(rig))).toEqual([]);
});

test('every series that an alert uses exists before anything is read or loaded', async ({ rig }) => {
  const worker = await rig.worker([handler]);
  const reader = rig.reader();
  await reader.invalidate(key, { id: '1' });
  const expressions = rules.map(({ expr }) => expr);
  expect(unmatched(expressions, await scrape(reader, worker))).toEqual([]);
});

test('the docs list exactly the metrics that there are', async ({ rig }) => {
  const docs = readFileSync(new URL('../../docs/production.md', import.meta.url), 'utf8');
  const { text } = await afterTraffic(rig);
  expect(docs.match(/(?<=^\| `)forewarm_\w+/gm)?.sort()).toEqual(text.match(/(?<=^# TYPE )\w+/gm)?.sort());
});

test('no label has a name that pods commonly have, which would replace it in a scrape', async ({ rig }) => {
  const { text } = await afterTraffic(rig);
  const labels = new Set(text.match(/(?<=[{,])\w+(?==")/g));
  expect(labels).toContain('key_version');
  const ofPods = [
    'app',
    'version',
    'name',
    'component',
    'tier',
    'release',
    'namespace',
    'pod',
    'job',
    'instance',
  ];
  expect(ofPods.filter((label) => labels.has(label))).toEqual([]);
});

/** Half an hour, by the minute, in promtool's notation. */
const HEALTHY: Record<string, string> = {
  forewarm_worker_ready: '1x30',
  'forewarm_reads_total{pattern="p",key_version="1",result="fresh"}': '0+1000x30',
  'forewarm_reads_total{pattern="p",key_version="1",result="error"}': '0+1x30',
  'forewarm_misses_total{pattern="p",key_version="1"}': '0+10x30',
  'forewarm_wait_seconds_count{pattern="p",key_version="1"}': '0+10x30',
  'forewarm_load_seconds_count{pattern="p",key_version="1"}': '0+100x30',
  'forewarm_queue_seconds_count{pattern="p",key_version="1"}': '0+100x30',
  'forewarm_loads_total{pattern="p",key_version="1",outcome="failed"}': '0+1x30',
  'forewarm_discarded_writes_total{pattern="p",key_version="1"}': '0+1x30',
  'forewarm_lease_takeovers_total{pattern="p",key_version="1"}': '0x30',
  'forewarm_oldest_job_age_seconds{origin="o"}': '1x30',
  'forewarm_queue_paused{origin="o"}': '0x30',
};

function changed(part: string, values: string): Record<string, string> {
  const series = Object.keys(HEALTHY).find((name) => name.includes(part));
  return { [series as string]: values };
}

const SITUATIONS: [string, string[], Record<string, string>][] = [
  ['a healthy fleet', [], {}],
  ['the last worker gone', ['ForewarmNoWorker'], changed('worker_ready', '1x5')],
  [
    'an unserved version',
    ['ForewarmNoWorker'],
    { 'forewarm_misses_total{pattern="p",key_version="2"}': '0+1x30' },
  ],
  ['a worker cut off', ['ForewarmWorkerNotReady'], changed('worker_ready', '1x20 0x9')],
  ['a worker that restarts', [], changed('worker_ready', '1x29 0')],
  ['a failing origin', ['ForewarmLoadsFailing'], changed('"failed"', '0+10x30')],
  ['old jobs', ['ForewarmFallingBehind'], changed('oldest', '0+5x30')],
  ['a pause', ['ForewarmQueuePaused'], { ...changed('paused', '1x30'), ...changed('oldest', '0+60x30') }],
  ['failing reads', ['ForewarmReadsFailing'], changed('"error"', '0+50x30')],
  [
    'errors before the first scrape',
    ['ForewarmReadsFailing'],
    { 'forewarm_reads_total{pattern="new",result="error"}': '_x27 9x3' },
  ],
  ['waiting reads', ['ForewarmReadsWaiting'], changed('wait_seconds', '0+200x30')],
  ['discarded writes', ['ForewarmWorkRepeated'], changed('discarded', '0+20x30')],
  ['lapsed leases', ['ForewarmWorkRepeated'], changed('takeovers', '0+20x30')],
];

test('each alert fires in its own situation, and in no other', () => {
  expect(new Set(SITUATIONS.flatMap(([, alerts]) => alerts))).toEqual(
    new Set(rules.map(({ alert }) => alert)),
  );
  promtoolOn(['test', 'rules'], {
    rule_files: [ALERTS],
    tests: SITUATIONS.map(([name, alerts, changes]) => ({
      name,
      interval: '1m',
      input_series: Object.entries({ ...HEALTHY, ...changes }).map(([series, values]) => ({
        series,
        values,
      })),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: '30m',
          exp_samples: alerts.map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 })),
        },
      ],
    })),
  });
});
