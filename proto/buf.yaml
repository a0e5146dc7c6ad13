version: v2
lint:
  use:
    - STANDARD
  except:
    - SERVICE_SUFFIX
  ignore:
    # These protocols fix their own names.
    - grpc
    - inference
