const { describe } = require('../hub.ts');
const { createResolver } = require('../resolver.cjs');
const { readBundles } = require('./bundles.ts');

module.exports = createResolver((options) => describe(options, readBundles));
