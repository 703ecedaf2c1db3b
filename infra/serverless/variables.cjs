// What `${file(...)}` in serverless.yml calls. The frameworks load only CommonJS, so this hands over to TypeScript.

async function describe(module, options) {
  const { tsImport } = await import('tsx/esm/api');
  return (await tsImport(module, __filename)).describe(options);
}

function createResolver(module) {
  let resolved;
  return async ({ options }) => {
    resolved ??= describe(module, options);
    try {
      return await resolved;
    } catch (error) {
      // The frameworks print a resolver's stack, which for a mistake in the configuration only hides the message.
      if (['InputError', 'ConfigError'].includes(error.name)) error.stack = `\n${error.message}`;
      throw error;
    }
  };
}

module.exports = { hub: createResolver('./hub.ts'), member: createResolver('./member.ts') };
