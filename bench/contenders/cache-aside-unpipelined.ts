import { cacheAside } from '../../scripts/load/contenders/cache-aside.js';

export default cacheAside({ enableAutoPipelining: false });
