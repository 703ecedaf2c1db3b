// What serverless.member.yml reads. It has to be the default export, or Serverless Framework 4 would not call it.
module.exports = require('./resolver.cjs').createResolver(async (options) => {
  // The frameworks do not load TypeScript.
  const { tsImport } = await import('tsx/esm/api');
  const { describe } = await tsImport('./member.ts', __filename);
  return describe(options);
});
