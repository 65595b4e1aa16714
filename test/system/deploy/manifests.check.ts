import { expect, test } from 'vitest';
import { promtoolOn } from '../../observability/promtool.js';
import { composeConfig, kubernetesObjects } from './tools.js';

const { Deployment, Service, PodDisruptionBudget, ScaledObject } = kubernetesObjects();

test('Compose wants a token, and gives a worker the time to drain', () => {
  expect(composeConfig('a token').services.worker.stop_grace_period).toBe('30s');
  expect(() => composeConfig('')).toThrow();
});

test('the selectors and the scaler all find the workers', () => {
  const { labels } = Deployment.spec.template.metadata;
  expect(Object.keys(labels)).not.toEqual([]);
  expect(Deployment.spec.selector.matchLabels).toEqual(labels);
  expect(PodDisruptionBudget.spec.selector.matchLabels).toEqual(labels);
  expect(Service.spec.selector).toEqual(labels);
  expect(ScaledObject.spec.scaleTargetRef.name).toBe(Deployment.metadata.name);
});

test('the budget leaves a worker running at the smallest scale', () => {
  expect(ScaledObject.spec.minReplicaCount).toBeGreaterThan(PodDisruptionBudget.spec.maxUnavailable);
});

test("KEDA's query counts each origin's runnable and active work once, however many workers report it", () => {
  const gauges = [
    ['backlog', 'catalog', 100],
    ['active_jobs', 'catalog', 8],
    ['backlog', 'reports', 0],
    ['active_jobs', 'reports', 2],
  ];
  const input_series = ['a', 'b', 'c'].flatMap((pod) =>
    gauges.map(([name, origin, value]) => ({
      series: `forewarm_${name}{origin="${origin}",instance="${pod}"}`,
      values: `${value}`,
    })),
  );
  const expr = ScaledObject.spec.triggers[0].metadata.query;
  const promql_expr_test = [{ expr, eval_time: '0m', exp_samples: [{ labels: '{}', value: 110 }] }];
  promtoolOn(['test', 'rules'], { tests: [{ interval: '1m', input_series, promql_expr_test }] });
});
