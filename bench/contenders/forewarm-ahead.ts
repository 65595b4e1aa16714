import { forewarm } from '../../scripts/load/contenders/forewarm.js';

export default forewarm({ refreshAhead: true });
