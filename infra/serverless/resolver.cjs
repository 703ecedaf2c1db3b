/** The function that `${file(...)}` calls for each of a stack's values. */
function createResolver(describe) {
  let resolved;
  return async ({ options }) => {
    resolved ??= describe(options);
    try {
      return await resolved;
    } catch (error) {
      // The frameworks print a resolver's stack, which for a mistake in the configuration only hides the message.
      if (['InputError', 'ConfigError'].includes(error.name)) error.stack = `\n${error.message}`;
      throw error;
    }
  };
}

module.exports = { createResolver };
