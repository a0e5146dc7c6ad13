version: v2
lint:
  use:
    - STANDARD
  except:
    - SERVICE_SUFFIX
  ignore:
    - inference # The protocol fixes these names.
