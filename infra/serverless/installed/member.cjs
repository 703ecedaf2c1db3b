const { describe } = require('../member.ts');
const { createResolver } = require('../resolver.cjs');

module.exports = createResolver(describe);
