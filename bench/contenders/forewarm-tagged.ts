import { forewarm } from '../../scripts/load/contenders/forewarm.js';

export default forewarm({ tags: () => ['shop:1', 'brand:2', 'catalog'] });
