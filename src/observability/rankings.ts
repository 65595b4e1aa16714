/** What the top keys are ranked by. `repeats` are loads whose work was wasted: discarded, lost or taken over. */
export const RANKINGS = ['reads', 'misses', 'failures', 'repeats'] as const;
export type Ranking = (typeof RANKINGS)[number];
